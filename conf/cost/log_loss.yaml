kind: log_loss
