name: titanic
