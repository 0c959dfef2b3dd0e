# SPDX-License-Identifier: MIT
# Takes the packages through their life in a clean dom0, leaving evidence in /share for
# test_deb.py. ours/ and debian/ hold the packages, and newer/ holds later versions of them.
# shellcheck shell=bash

# Saves a scrape from a collection that began after this call.
save() {
    sleep 2
    curl -fsS -o "$1.prom" 127.0.0.1:19736/metrics
}

dpkg -i debian/*.deb >debian.log 2>&1
mkdir -p /boot/grub
echo GRUB_DISABLE_RECOVERY=true >/etc/default/grub # half the entries, which are slow to write
dpkg -i ours/*.deb >install.log 2>&1
mv /boot/grub grub-installed
systemctl is-enabled xenpmud
systemctl is-active xenpmud
dpkg --verify xenpmud xenpmud-hypervisor >verify.log
cp /sys/hypervisor/properties/changeset changeset

systemctl stop xenpmud
systemctl start xenpmud
ps -o user= --ppid "$(systemctl show -P MainPID xenpmud)" >http-user
guest first count 1000000
guest-wait first
save started

echo 'per_vcpu: true' >>/etc/xenpmud/xenpmud.yaml
systemctl reload xenpmud
save reloaded

systemctl restart xenpmud
guest second count 3000000
guest-wait second
save restarted

dpkg -i newer/xenpmud.deb >upgrade.log 2>&1
save upgraded

dpkg -i newer/xen-hypervisor.deb >security-update.log 2>&1
save outdated

rm -f /run/reboot-required*
dpkg -i newer/xenpmud-hypervisor.deb >rebuilt.log 2>&1
cp /run/reboot-required.pkgs reboot-rebuilt
save rebuilt

dpkg --remove xenpmud >remove.log 2>&1
cp /etc/xenpmud/xenpmud.yaml kept.yaml
mkdir /boot/grub
dpkg --purge xenpmud xenpmud-hypervisor >purge.log 2>&1
mv /boot/grub grub-purged
pgrep -a xenpmud >left-running || true
find /boot /etc /usr/{bin,sbin,lib} /var/lib -maxdepth 4 -name '*xenpmu*' -o -name 'xen*-pmu-*' >left-behind
