kind: loocv
