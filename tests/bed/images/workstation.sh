# Finishes the workstation image in $1. Run by mmdebstrap.
set -eu
root=$1

echo 'mkdir -p /run/sshd; exec /usr/sbin/sshd -D -e' >"$root/init"

# Otherwise each install of a package would index the manual pages again.
rm -f "$root/var/lib/man-db/auto-update"

# The hosts have no route out, so apt gets a local source that offers bubblewrap.
mkdir -p "$root/srv/apt"
cd "$root/srv/apt"
APT_CONFIG=$MMDEBSTRAP_APT_CONFIG apt-get -qq -o APT::Sandbox::User=root download bubblewrap
for deb in *.deb; do
    dpkg-deb --field "$deb"
    printf 'Filename: ./%s\nSize: %s\nSHA256: %s\n\n' "$deb" "$(stat -c %s "$deb")" "$(sha256sum <"$deb" | cut -c1-64)"
done >Packages
rm -f "$root"/etc/apt/sources.list.d/*
echo 'deb [trusted=yes] file:/srv/apt ./' >"$root/etc/apt/sources.list"

# "ops" is the account that Ansible logs in to; dev1 and dev2 are the developers.
echo 'ops ALL=(ALL) NOPASSWD: ALL' >"$root/etc/sudoers.d/ops"
echo 'AuthorizedKeysFile /etc/authorized_keys .ssh/authorized_keys' >"$root/etc/ssh/sshd_config.d/bed.conf"
for user in ops dev1 dev2; do
    chroot "$root" useradd --create-home --shell /bin/bash --password '*' "$user"
done
for user in dev1 dev2; do
    chroot "$root" su - "$user" -c '
        set -e
        mkdir -m 700 .ssh .aws .gnupg
        echo decoy | tee .ssh/id_decoy .aws/credentials .gnupg/decoy >/dev/null
        git config --global user.name "$USER"
        git config --global user.email "$USER@example.org"
        git config --global init.defaultBranch main
        for project in src/app src/web src/etl audit/vendor; do
            git init -q "$project"
            echo "$project" >"$project/README"
            echo TOKEN=decoy >"$project/.env"
            git -C "$project" add README
            git -C "$project" commit -qm Start
        done'
done
