# Finishes the Kubernetes node's image in $1. Run by mmdebstrap.
set -eu
root=$1

# The one container image, test.example/box:1: busybox, which also serves as the pause image.
box=$root/srv/box
mkdir -p "$box/layer/bin" "$box/layer/etc"
cp "$root/bin/busybox" "$box/layer/bin"
for applet in $(chroot "$root" busybox --list); do
    [ -e "$box/layer/bin/$applet" ] || ln -s busybox "$box/layer/bin/$applet"
done
tar -C "$box/layer" -cf "$box/layer.tar" .
printf '{"architecture":"%s","os":"linux","config":{"Cmd":["sleep","86400"],"Env":["PATH=/bin"]},' \
    "$(chroot "$root" dpkg --print-architecture)" >"$box/config.json"
printf '"rootfs":{"type":"layers","diff_ids":["sha256:%s"]}}' "$(sha256sum <"$box/layer.tar" | cut -c1-64)" >>"$box/config.json"
echo '[{"Config":"config.json","RepoTags":["test.example/box:1"],"Layers":["layer.tar"]}]' >"$box/manifest.json"
tar -C "$box" -cf "$root/srv/box.tar" manifest.json config.json layer.tar
rm -r "$box"

# Debian has no gVisor shim, so runsc stands in for runc. Its start hangs while it holds the shim's pipes,
# and it refuses to use the network of a user namespace.
cat >"$root/usr/local/bin/runsc-as-runc" <<'END'
#!/bin/sh
for word in "$@"; do
    if [ "$word" = start ]; then exec >/dev/null 2>&1; fi
done
exec runsc --network=none --ignore-cgroups "$@"
END
chmod 755 "$root/usr/local/bin/runsc-as-runc"

mkdir -p "$root/etc/cni/net.d" "$root/etc/containerd"
cat >"$root/etc/cni/net.d/10-pods.conflist" <<'END'
{"cniVersion": "0.4.0", "name": "pods", "plugins": [
  {"type": "bridge", "bridge": "pods0", "isGateway": true, "ipam": {"type": "host-local", "subnet": "10.42.0.0/24"}}]}
END
cat >"$root/etc/containerd/config.toml" <<'END'
version = 2
[plugins."io.containerd.grpc.v1.cri"]
sandbox_image = "test.example/box:1"
disable_apparmor = true
disable_cgroup = true
disable_hugetlb_controller = true
restrict_oom_score_adj = true
cni.bin_dir = "/usr/lib/cni"
[plugins."io.containerd.grpc.v1.cri".containerd]
snapshotter = "native"
runtimes.runc.runtime_type = "io.containerd.runc.v2"
runtimes.runsc.runtime_type = "io.containerd.runc.v2"
runtimes.runsc.options.BinaryName = "/usr/local/bin/runsc-as-runc"
END
# The kubelet takes anonymous requests: nothing but the bed is in its network namespace.
cat >"$root/etc/kubelet.yml" <<'END'
apiVersion: kubelet.config.k8s.io/v1beta1
kind: KubeletConfiguration
authentication: {anonymous: {enabled: true}, webhook: {enabled: false}}
authorization: {mode: AlwaysAllow}
featureGates: {KubeletInUserNamespace: true}
cgroupsPerQOS: false
enforceNodeAllocatable: []
evictionHard: {}
failSwapOn: false
imageGCHighThresholdPercent: 100
localStorageCapacityIsolation: false
resolvConf: ""
volumePluginDir: /var/lib/kubelet/flex
END
cat >"$root/init" <<'END'
for folder in /run /var/lib /var/log; do mount -t tmpfs tmpfs $folder; done
mount --make-rshared /
ip link add pods0 type bridge
ip address add 10.42.0.1/24 dev pods0
ip link set pods0 up
containerd &
until ctr --namespace k8s.io images import --snapshotter native /srv/box.tar; do sleep 0.2; done
echo listening
until [ -e /etc/kubeconfig ]; do sleep 0.2; done
/opt/kubernetes/bin/kubelet --config /etc/kubelet.yml --kubeconfig /etc/kubeconfig --node-ip 10.42.0.1 &
wait
END
