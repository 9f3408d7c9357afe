cat > Snakefile <<'END'
import threading
rule merge:
    output: "merged.txt"
    run:
        print("begun", flush=True)
        threading.Event().wait()
END
HOME=$PWD exec "$1" -m snakemake --cores 1 --force-use-threads
