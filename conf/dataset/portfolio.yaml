name: portfolio
