add_suite(finetune)
