# What the `bootfold` command starts from. An experiment file and the command line are laid over it.
defaults:
  - _self_
  - override hydra/job_logging: none
  - override hydra/hydra_logging: none

tracking: local

hydra:
  # Results go to MLflow, so jobs need no folders of their own.
  output_subdir: null
  job:
    name: bootfold
    chdir: false
  sweep:
    dir: "" # a temporary folder
    subdir: .
