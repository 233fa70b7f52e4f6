name: mtcars
