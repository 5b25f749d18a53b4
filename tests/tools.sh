# shellcheck shell=bash
# Finds the programs that the tests need, fetches those that the machine lacks into a cache outside
# the repository, and exports PATH and JDK_N_HOME. To use plain `cargo test`, source this first.

tools=${DRYLOAD_TEST_CACHE:-${XDG_CACHE_HOME:-$HOME/.cache}/dryload-tests}/tools
lacking=()

# fetch PACKAGE: installs it from conda-forge, once, and sets $prefix.
fetch() {
    prefix=$tools/${1//[^a-z0-9.]/-}
    [[ -e $prefix/.fetched ]] && return
    command -v micromamba >/dev/null || return
    echo "Fetching $1 into $prefix"
    rm -rf "$prefix"
    micromamba create -q -y -p "$prefix" --override-channels -c conda-forge "$1" >/dev/null && touch "$prefix/.fetched"
}

# need PROGRAM PACKAGE [TEST...]: the machine's own copy will do if TEST passes.
need() {
    local program=$1 package=$2
    shift 2
    command -v "$program" >/dev/null && "${@:-true}" >/dev/null 2>&1 && return
    if ! fetch "$package"; then
        lacking+=("$package")
        return
    fi
    # The package's other programs, such as its own java or node, must not hide the machine's.
    mkdir -p "$prefix/.only"
    printf '#!/usr/bin/env bash\nPATH=%q:%s exec %q "$@"\n' "$prefix/bin" "\$PATH" "$prefix/bin/$program" >"$prefix/.only/$program"
    chmod +x "$prefix/.only/$program"
    PATH=$prefix/.only:$PATH
}

need_jdk() {
    local variable=JDK_$1_HOME home
    [[ -n ${!variable:-} ]] && return
    for home in /usr/lib/jvm/* /Library/Java/JavaVirtualMachines/*/Contents/Home; do
        if [[ -x $home/bin/javac ]] && grep -Eqs "^JAVA_VERSION=\"(1\.)?$1[.\"-]" "$home/release"; then
            export "$variable=$home"
            return
        fi
    done
    if fetch "openjdk=$1"; then
        [[ -d $prefix/lib/jvm ]] && prefix=$prefix/lib/jvm
        export "$variable=$prefix"
    else
        lacking+=("JDK $1 (set $variable to it)")
    fi
}

need_chromium() {
    command -v chromium >/dev/null && return
    [[ $EUID == 0 ]] && command -v apt-get >/dev/null && apt-get update -qq && apt-get install -qq -y chromium && return
    lacking+=(chromium)
}

need_python_packages() {
    local environment
    environment=$tools/python-$(echo "$@" | cksum | cut -d' ' -f1)
    if [[ -e $environment/.fetched ]] || { python3 -m venv --clear "$environment" && "$environment/bin/pip" install -q "$@"; }; then
        touch "$environment/.fetched"
        PATH=$environment/bin:$PATH
    else
        lacking+=("Python 3 with venv and pip")
    fi
}

for release in 8 11 17 21 25; do
    need_jdk "$release"
done
command -v java >/dev/null || PATH=${JDK_17_HOME:-}/bin:$PATH
need mvn maven
need gradle gradle=9
need nvim nvim nvim --clean --headless +'if !has("nvim-0.11") | cquit | endif' +quit
need code-server code-server
need stylua stylua
need selene selene
need lua-language-server lua-language-server
need actionlint actionlint
need shellcheck shellcheck
command -v npm >/dev/null || lacking+=("Node.js 20 or later, with npm")
need_chromium
need_python_packages ruff==0.17.8 mypy==2.5.0 jsonschema==4.26.0
export PATH

if ((${#lacking[@]})); then
    printf 'The tests need: %s\n' "${lacking[@]}" >&2
    echo "With micromamba on PATH, all but Node.js, Python and Chromium are fetched for you." >&2
    return 1
fi
