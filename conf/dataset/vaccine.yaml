name: vaccine
