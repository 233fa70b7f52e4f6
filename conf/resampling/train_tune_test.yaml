kind: train_tune_test
