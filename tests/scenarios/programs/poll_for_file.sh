until [ -e ready.flag ]; do sleep 0.3; done
