name: wage
