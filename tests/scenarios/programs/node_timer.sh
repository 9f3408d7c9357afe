exec node -e 'setInterval(() => require("fs").existsSync("ready"), 1000)'
