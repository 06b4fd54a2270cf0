#cloud-config
# Without this, the runcmd below would replace that of an earlier part.
merge_how:
  - name: list
    settings: [append]
  - name: dict
    settings: [no_replace, recurse_list]
runcmd:
  - |
    # Runs the copy that is baked into the image. For an image without one, fill in url and sha256.
    program=/usr/local/bin/nodelint
    url=
    sha256=
    if [ ! -e "$program" ] && [ -n "$url" ]; then
      curl --fail --silent --show-error --location --max-time 60 --retry 2 --output "$program.new" "$url" &&
        echo "$sha256  $program.new" | sha256sum --check --quiet >&2 &&
        install -m 755 "$program.new" "$program"
      rm -f "$program.new"
    fi
    timeout 120 "$program" fix --apply --skip-undone --restart-no-block --fail-on never ||
      echo "nodelint did not finish (status $?); the boot goes on" >&2
