# Runs in the guest's tree, before it is made a disk.
dpkg -i /mnt/*.deb
useradd --create-home --shell /bin/bash jobuser
usermod -aG docker condor
echo ep1 > /etc/hostname
echo "127.0.0.1 ep1 localhost" > /etc/hosts
echo "/dev/vda / ext4 rw,noatime 0 0" > /etc/fstab

# Everything is slow under emulation, and a slow `docker info` would lose HasDocker.
grep -hv '^BASE_CGROUP' /mnt/stock.conf /mnt/pool.conf > /etc/condor/config.d/10-pool.conf
cat >> /etc/condor/config.d/10-pool.conf << END
DOCKER_PERFORM_TEST = false
ENABLE_URL_TRANSFERS = false
SINGULARITY =
STARTD_DETECT_GPUS = false
CGROUP_MEMORY_LIMIT_POLICY = hard
TIMEOUT_MULTIPLIER = 6
END
# These take effect only after the install.
cat /mnt/intervals.conf - > /srv/20-intervals.conf << END
STARTER_UPDATE_INTERVAL = 20
PERIODIC_EXPR_INTERVAL = 10
UPDATE_INTERVAL = 30
NEGOTIATOR_INTERVAL = 10
SCHEDD_INTERVAL = 20
SHADOW_QUEUE_UPDATE_INTERVAL = 20
END
mkdir -p /etc/systemd/system/condor.service.d /etc/docker /etc/containers /export /data
printf '[Service]\nEnvironment=CONDOR_WATCHDOG_DEADLINE_FACTOR=12\nWatchdogSec=0\n' > /etc/systemd/system/condor.service.d/slow.conf
printf '[Manager]\nDefaultTimeoutStartSec=600\n' >> /etc/systemd/system.conf
printf '[engine]\ncgroup_manager = "cgroupfs"\nevents_logger = "none"\n' > /etc/containers/containers.conf
chmod 777 /export
echo "/export 127.0.0.0/8(rw,fsid=0,no_subtree_check)" > /etc/exports
printf '[nfsd]\ngrace-time=10\nlease-time=10\n' >> /etc/nfs.conf

# A container's tree, with BusyBox and Python.
mkdir -p /srv/tree/bin /srv/tree/usr/bin /srv/tree/usr/lib /srv/tree/tmp /srv/tree/etc
cp /usr/bin/busybox /srv/tree/bin
chroot /srv/tree /bin/busybox --install /bin
chmod 1777 /srv/tree/tmp
cp -L /usr/bin/python3 /srv/tree/usr/bin
for library in $(ldd /usr/bin/python3 | grep -o '/[^ ]*'); do cp -L --parents "$library" /srv/tree; done
cp -a --parents /usr/lib/python3.*/encodings /usr/lib/python3.*/os.py /usr/lib/python3.*/lib-dynload /srv/tree
tar -C /srv/tree -cf /srv/tree.tar .

install /mnt/agent.py /usr/local/bin/agent
printf '[Service]\nExecStart=/usr/local/bin/agent\n[Install]\nWantedBy=multi-user.target\n' > /etc/systemd/system/agent.service
systemctl enable agent
systemctl disable condor
systemctl mask apt-daily.timer apt-daily-upgrade.timer dpkg-db-backup.timer e2scrub_reap.service podman-restart.service \
    podman-auto-update.service podman-clean-transient.service podman.service getty.target
