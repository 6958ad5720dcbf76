#!/bin/sh
# Install or upgrade loadvane on a Debian or Ubuntu gateway, from a checkout or from a bundle.
set -eu
umask 022

usage() {
    cat <<END
Usage: install.sh [--check] [--python PROGRAM] [--root FOLDER]

  --check           Check this machine, and change nothing.
  --python PROGRAM  Python 3.11, 3.12 or 3.13. By default, /usr/bin/python3.
  --root FOLDER     Put everything under this folder instead of /, and create no user.
END
}

MEMORY_MB=1700 # what is left of 2 GB beside the firmware and the kernel
DISK_MB=3000
SYSTEMD=251 # the first to load a folder of credentials

python=/usr/bin/python3 root='' only_check=''
while [ $# -gt 0 ]; do
    case $1 in
    --check) only_check=yes ;;
    --python) python=${2:?needs a program} && shift ;;
    --root) root=$(realpath -m "${2:?needs a folder}") && root=${root%/} && shift ;;
    --help) usage && exit ;;
    *) usage >&2 && exit 2 ;;
    esac
    shift
done

here=$(dirname "$(realpath "$0")")
home=$root/opt/loadvane
etc=$root/etc/loadvane
unit=$root/etc/systemd/system/loadvane.service
backups=$root/var/backups/loadvane
export LOADVANE_CONFIG="$etc/loadvane.toml"
old='' new='' backup='' was_running='' has_switched='' is_fit=yes

has_systemd() { [ -d "$root/run/systemd/system" ]; }

unfit() {
    echo "$*" >&2
    is_fit=''
}

check_python() {
    if ! "$python" -c 'import sys; sys.exit(not (3, 11) <= sys.version_info[:2] <= (3, 13))' 2>/dev/null; then
        unfit "$python is not Python 3.11, 3.12 or 3.13. Name one with --python."
        return
    fi
    "$python" -c 'import sys; sys.exit(sys.maxsize < 2**32)' ||
        unfit "$python is a 32-bit program. PyTorch needs a 64-bit system."
    "$python" -c 'import ensurepip, venv' 2>/dev/null ||
        unfit "$python cannot make a virtual environment. Run: apt-get install python3-venv"
    case $root:$("$python" -c 'import sys; print(sys.base_prefix)') in
    :/home/* | :/root/*) unfit "$python is in a home folder, which the service cannot see. Use the system's." ;;
    esac
    [ -d "$here/wheels" ] || return 0
    tag=$("$python" -c 'import sys; print("cp%d%d" % sys.version_info[:2])')
    set -- "$here"/wheels/torch-*-"$tag"-*"$(uname -m)".whl
    [ -f "$1" ] || unfit "This bundle is not for $("$python" --version) on $(uname -m). Make one that is."
}

check_machine() {
    [ -n "$root$only_check" ] || [ "$(id -u)" = 0 ] || unfit "Run this as root, with sudo."
    case $(uname -sm) in
    "Linux x86_64" | "Linux aarch64") ;;
    *) unfit "This is $(uname -sm). loadvane needs Linux on x86_64 or aarch64." ;;
    esac
    check_python
    memory=$(awk '/^MemTotal/ { print int($2 / 1024) }' /proc/meminfo)
    [ "$memory" -ge $MEMORY_MB ] || unfit "There are $memory MB of memory. Training needs a machine with 2 GB."
    disk=$home
    until [ -d "$disk" ]; do disk=$(dirname "$disk"); done
    free=$(df -Pm "$disk" | awk 'NR == 2 { print $4 }')
    [ "$free" -ge $DISK_MB ] || unfit "There are $free MB free in $disk. Installing needs $DISK_MB."
    if has_systemd; then
        [ "$(systemctl --version | awk 'NR == 1 { print $2 }')" -ge $SYSTEMD ] ||
            unfit "The service needs systemd $SYSTEMD or later, as in Debian 12 and Ubuntu 24.04."
    elif [ -z "$root" ]; then
        unfit "systemd is not running here. In a container, use deploy/Dockerfile."
    fi
    if [ -d "$here/wheels" ]; then
        (cd "$here" && sha256sum --quiet --check SHA256SUMS >&2) || unfit "The bundle is damaged. Copy it again."
    elif [ ! -f "$here/../scripts/make-bundle" ]; then
        unfit "Run this script where it lies, in a checkout or a bundle."
    fi
}

# Beside the version that is running, which it does not touch.
build() {
    mkdir -p "$home/releases"
    new=$(mktemp -d "$home/releases/$(date -u +%Y%m%d)-XXXX")
    chmod 755 "$new"
    "$python" -m venv "$new"
    mkdir "$new/tmp" # /tmp may be small, and in memory
    (
        export TMPDIR="$new/tmp" PIP_NO_CACHE_DIR=1
        bundle=$here
        if [ ! -d "$here/wheels" ]; then
            echo "Downloading."
            bundle=$TMPDIR/bundle
            "$here/../scripts/make-bundle" "$new/bin/python" "$(uname -m)" "$bundle"
        fi
        echo "Installing into $new."
        "$new/bin/python" -m pip --quiet --disable-pip-version-check install --no-index "$bundle"/wheels/*.whl
        cp "$bundle/loadvane.service" "$bundle/loadvane.toml" "$new"
    )
    rm -r "$new/tmp"
    "$new/bin/python" -I -c 'import loadvane.service.daemon, river, shap, torch, xgboost'
}

# Settings that the new version refuses stop the upgrade here.
back_up() {
    [ -f "$LOADVANE_CONFIG" ] || return 0
    state=$("$new/bin/python" -I -c '
import pathlib, sys
from loadvane.config.loading import SettingsError, load_settings
try:
    print(load_settings(pathlib.Path(sys.argv[1])).state_dir)
except SettingsError as error:
    sys.exit(str(error))' "$LOADVANE_CONFIG")
    [ -f "$state/loadvane.db" ] || return 0
    install -d -m 700 "$backups"
    backup=$backups/before-$(basename "$new").zip
    "$new/bin/loadvane" backup "$backup"
}

make_folders() {
    install -d -m 2750 "$etc"
    install -d -m 700 "$etc/secrets" "$root/var/lib/loadvane"
    install -m 644 "$new/loadvane.toml" "$etc/example.toml"
    [ -z "$root" ] || return 0
    getent passwd loadvane >/dev/null ||
        useradd --system --user-group --home-dir /var/lib/loadvane --shell /usr/sbin/nologin loadvane
    chgrp loadvane "$etc"
    chown -hR loadvane:loadvane /var/lib/loadvane
}

switch_to() {
    sync "$1" --file-system # a power cut must not leave the link without its files
    ln -sfn "$1" "$home/next"
    mv -T "$home/next" "$home/current"
    install -D -m 644 "$1/loadvane.service" "$unit"
    mkdir -p "$root/usr/local/bin"
    ln -sfn "$home/current/bin/loadvane" "$root/usr/local/bin/loadvane"
    if has_systemd; then systemctl daemon-reload; fi
}

starts_and_stays() {
    timeout 360 systemctl start loadvane || return
    process=$(systemctl show --property MainPID loadvane)
    sleep 20
    systemctl is-active --quiet loadvane && [ "$(systemctl show --property MainPID loadvane)" = "$process" ]
}

undo() {
    set +e
    trap '' HUP INT PIPE TERM
    if [ -n "$has_switched" ] && [ -n "$old" ]; then
        [ -z "$was_running" ] || systemctl stop loadvane
        switch_to "$old"
        # Only if the new version has migrated the database, as a restore takes the state back some minutes.
        if [ -n "$was_running" ] && ! starts_and_stays; then
            systemctl stop loadvane
            [ -z "$backup" ] || "$old/bin/loadvane" restore "$backup"
            starts_and_stays || echo "The old version does not start either. See: journalctl -u loadvane" >&2
        fi
    elif [ -n "$has_switched" ]; then
        rm -f "$home/current" "$root/usr/local/bin/loadvane" "$unit"
    fi
    [ -z "$new" ] || [ "$(readlink "$home/current")" = "$new" ] || rm -rf "$new"
    echo "Failed. ${old:+The version that was installed is still in place.}" >&2
    exit 1
}

check_machine
[ -n "$is_fit" ] || exit 1
if [ -n "$only_check" ]; then
    echo "This machine will do."
    exit
fi

[ ! -L "$home/current" ] || old=$(readlink "$home/current")
trap undo EXIT
trap 'exit 1' HUP INT PIPE TERM
build
back_up
make_folders
if [ -n "$old" ] && has_systemd && systemctl is-active --quiet loadvane; then was_running=yes; fi
has_switched=yes
[ -z "$was_running" ] || systemctl stop loadvane
switch_to "$new"
if [ -n "$was_running" ] && ! starts_and_stays; then
    echo "The new version did not stay up. See: journalctl -u loadvane" >&2
    exit 1
fi
trap - EXIT

find "$home/releases" -mindepth 1 -maxdepth 1 ! -samefile "$new" -exec rm -rf {} +
[ -z "$backup" ] || find "$backups" -name 'before-*.zip' ! -samefile "$backup" -delete
if [ -n "$old" ]; then
    echo "Upgraded.${was_running:+ The new version is running.}"
else
    cat <<END
Installed. Next:
  sudo loadvane init --url mqtt://localhost    # or copy $etc/example.toml to loadvane.toml
  sudo loadvane check
  sudo systemctl enable --now loadvane
END
fi
