# Each side opens first the pipe that the other opens second.
mkfifo left right
cat left right &
tee right left < /dev/null
