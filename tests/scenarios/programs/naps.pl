sleep 36000;
