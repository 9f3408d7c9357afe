exec wget --tries=0 --retry-connrefused --waitretry=10 "http://127.0.0.1:$1/data"
