kind: knn
