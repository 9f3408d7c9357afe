python=$1
$python -m pip install --isolated --disable-pip-version-check --no-cache-dir --timeout 86400 --target packages --index-url "http://127.0.0.1:$2/" model
