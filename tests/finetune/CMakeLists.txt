add_suite(finetune test_writers)
