state = 1
while state:
    state = state * 48271 % 2147483647
