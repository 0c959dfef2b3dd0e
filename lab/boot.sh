# SPDX-License-Identifier: MIT
# The second half of lab/run, whose variables it reads: QEMU's command line, and the run's outcome.
# shellcheck shell=bash disable=SC2154

KERNEL_ADDRESS=0x50000000
INITRAMFS_ADDRESS=0x58000000
DOM0LESS_ADDRESS=0x5c000000
GUESTS_MIB=2048
CONSOLE_TAIL_LINES=40

# An oops ends the run at once. The rest leaves out what is slow under emulation: with random
# addresses, QEMU translates the C library again for every process.
KERNEL_ARGS='quiet panic=-1 oops=panic cryptomgr.notests init_on_alloc=0 audit=0 norandmaps'

# A dom0 with several vCPUs crawls when the host has fewer free cores than QEMU has threads.
XEN_ARGS='console=dtuart bootscrub=off dom0_max_vcpus=1'

machine_pid=''

# QEMU's options take a doubled comma for a plain one.
escaped() { echo "${1//,/,,}"; }

add_folder() {
    qemu+=(-fsdev "local,id=$1,path=$(escaped "$2"),security_model=none,multidevs=remap"
        -device "virtio-9p-device,fsdev=$1,mount_tag=$1")
}

add_hardware() {
    local forward network=user,id=network,restrict=on
    # The architected pointer authentication cipher is very slow to emulate.
    [[ $cpu != max ]] || cpu=max,pauth-impdef=on
    qemu+=(-M "virt,virtualization=on,secure=$el3,gic-version=$gic" -cpu "$cpu" -smp "$smp"
        -m $(($(numfmt --from=iec "$dom0_mem") / 1048576 + GUESTS_MIB))
        -chardev "file,id=console,path=$(escaped "$share")/console.log" -serial chardev:console
        -drive "if=none,id=root,format=raw,snapshot=on,file=$(escaped "$image")/root.ext4"
        -device "virtio-blk-device,drive=root")
    add_folder lab "$run"
    add_folder share "$share"
    if [[ $realtime ]]; then
        qemu+=(-icount "shift=$icount_shift,align=on")
    elif [[ $icount_shift ]]; then
        qemu+=(-icount "shift=$icount_shift,sleep=off" -rtc clock=vm -seed 1)
    fi
    for forward in "${forwards[@]}"; do network+=,hostfwd=tcp:127.0.0.1:${forward/:/-:}; done
    ((${#forwards[@]} == 0)) || qemu+=(-netdev "$network" -device "virtio-net-device,netdev=network")
}

add_software() {
    local args=$KERNEL_ARGS$kernel_args
    install -D "$lab/dom0/init" "$run/initramfs/init"
    archive "$run/initramfs" | cat "$image/initramfs.cpio" - >"$run/initramfs.cpio"
    if [[ $bare ]]; then
        qemu+=(-kernel "$image/vmlinuz" -initrd "$run/initramfs.cpio" -append "console=ttyAMA0 mem=$dom0_mem $args")
        return
    fi
    [[ ${flavour[*]} != *flask* ]] || xen_args="xsm=flask flask=enforcing $xen_args"
    qemu+=(-kernel "$run/xen" -append "dom0_mem=$dom0_mem $XEN_ARGS $xen_args"
        -device "guest-loader,addr=$KERNEL_ADDRESS,kernel=$(escaped "$image")/vmlinuz,bootargs=console=hvc0 $(escaped "$args")"
        -device "guest-loader,addr=$INITRAMFS_ADDRESS,initrd=$(escaped "$run")/initramfs.cpio")
}

# add_dom0less NUMBER KIND[,PARAMETER|,PROPERTY[=VALUE]]...
add_dom0less() {
    local node=/chosen/domU$1 file=$run/domU$1.img address=$((DOM0LESS_ADDRESS + $1 * 0x200000))
    local words word parameters=() put=(fdtput -p "$run/machine.dtb")
    IFS=, read -ra words <<<"$2"
    [[ -e $guests/${words[0]}.img ]] || die "there is no guest lab/guests/${words[0]}.S"
    for word in compatible=xen,domain '#address-cells=1' '#size-cells=1' cpus=1 'memory=0 16384' "${words[@]:1}"; do
        # shellcheck disable=SC2086 # each number is a cell
        case $word in
        [0-9]*) parameters+=("$word") ;;
        *=[0-9]*) "${put[@]}" -t i "$node" "${word%%=*}" ${word#*=} ;;
        *=*) "${put[@]}" -t s "$node" "${word%%=*}" "${word#*=}" ;;
        *) "${put[@]}" "$node" "$word" ;;
        esac
    done
    "$lab/dom0/bin/guest-image" "$guests/${words[0]}.img" "${parameters[@]}" >"$file"
    "${put[@]}" -t s "$node/module" compatible multiboot,kernel multiboot,module
    "${put[@]}" -t i "$node/module" reg "$address" "$(stat -c %s "$file")"
    qemu+=(-device "loader,force-raw=on,addr=$address,file=$(escaped "$file")")
}

change_device_tree() {
    local number change words
    ((${#dom0less[@]} + ${#fdtputs[@]})) || return 0
    quietly "${qemu[@]}" -M "dumpdtb=$(escaped "$run")/machine.dtb"
    # fdtput puts a new node first, and Xen numbers the domains in the tree's order.
    for ((number = ${#dom0less[@]}; number > 0; number--)); do add_dom0less "$number" "${dom0less[number - 1]}"; done
    for change in "${fdtputs[@]}"; do
        read -ra words <<<"$change"
        quietly fdtput "$run/machine.dtb" "${words[@]}"
    done
    qemu+=(-dtb "$run/machine.dtb")
}

stop_machine() {
    [[ -z $machine_pid ]] || kill "$machine_pid" 2>/dev/null || true
    wait
}

fail() {
    say "$2; the console's last lines:"
    tail -q -n "$CONSOLE_TAIL_LINES" "$share/console.log" "$run/qemu.log" | tr -d '\r' >&2
    exit "$1"
}

# Copies a file that dom0 writes to standard output, for as long as the machine runs.
follow() { tail -c +1 -f -s 0.1 --pid="$machine_pid" "$1"; }

boot() {
    local qemu=(qemu-system-aarch64 -nodefaults -display none -no-reboot) status=0
    add_hardware
    add_software
    change_device_tree
    : >"$share/console.log"
    touch "$run"/{stdout,stderr}
    # Where both streams go to one place, a single file keeps their order.
    [[ ! /dev/stdout -ef /dev/stderr ]] || echo merged=yes >>"$run/settings"

    TMPDIR=$run setpriv --pdeathsig TERM timeout --foreground -k 5 "$timeout" "${qemu[@]}" &>"$run/qemu.log" &
    machine_pid=$!
    follow "$run/stdout" &
    follow "$run/stderr" >&2 &
    wait "$machine_pid" || status=$?
    machine_pid=''
    wait

    ! grep -aq '^(XEN).* Panic on CPU' "$share/console.log" || fail 125 "Xen panicked"
    ((status != 124 && status != 137)) || fail 124 "the machine was still running after $timeout s"
    [[ -s $run/status ]] || fail 125 "the machine stopped before the script ended"
    exit "$(<"$run/status")"
}
