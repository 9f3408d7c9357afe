import os
import time

os.mkdir("results")
while True:
    with open("results/rows.csv", "a") as table:
        table.write("1,2\n")
    time.sleep(1)
