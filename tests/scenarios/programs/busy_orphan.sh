# The worker leaves the tree, the session and the folder.
(cd / && setsid sha256sum /dev/zero &)
sleep 600
