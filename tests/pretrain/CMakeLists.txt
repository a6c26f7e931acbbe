foreach(name layouts pretrain ranks)
    add_suite(${name})
endforeach()
