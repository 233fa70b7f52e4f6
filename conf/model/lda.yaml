kind: lda
