exec curl --noproxy '*' --output download.dat "http://127.0.0.1:$1/"
