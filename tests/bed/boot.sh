# Process 1 of a disposable machine: boot.sh NAME IMAGE [SOURCE:TARGET...], run in the machine's folder.
# It ends by running the image's own /init.
set -eu
name=$1 image=$2
shift 2

mount -t overlay overlay -o "userxattr,lowerdir=$image,upperdir=upper,workdir=work" root
mount -t proc proc root/proc
mount --rbind /sys root/sys
mount -t tmpfs -o mode=755 tmpfs root/dev
mkdir root/dev/pts root/dev/shm
chmod 1777 root/dev/shm
mount -t devpts -o newinstance,gid=5,ptmxmode=666 devpts root/dev/pts
ln -s pts/ptmx root/dev/ptmx
ln -s /proc/self/fd root/dev/fd
for device in full null random tty urandom zero; do
    : >"root/dev/$device"
    mount --bind "/dev/$device" "root/dev/$device"
done
for share in "$@"; do
    mkdir -p "root${share#*:}"
    mount --bind -o ro "${share%%:*}" "root${share#*:}"
done
cp -r etc/. root/etc
printf '127.0.0.1 localhost %s\n' "$name" >root/etc/hosts
: >root/etc/resolv.conf

cd root
pivot_root . .
umount -l .
cd /
hostname "$name"
ip link set lo up
exec sh -eu /init
