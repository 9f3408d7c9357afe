while true; do
    sh -c 'echo "worker $$ at step 1"; sleep 0.3; exit 1' > worker.log
done
