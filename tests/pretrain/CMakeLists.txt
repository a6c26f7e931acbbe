add_suite(pretrain)
