require("http").createServer((_, answer) => answer.end()).listen(8321, "127.0.0.1");
