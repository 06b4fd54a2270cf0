"""Adds units to a laid-out node."""

ETC = "/etc/systemd/system"


def enable(node, name, target="multi-user.target"):
    node.link(f"{ETC}/{target}.wants/{name}", f"{ETC}/{name}")


def drop_in(node, service, text, name="50-own.conf"):
    node.write(path := f"{ETC}/{service}.service.d/{name}", text)
    return path


def add_service(node, name, command, unit="", service="", enabled=True):
    """A oneshot that remains, with its program."""
    program = command.split()[0].replace("/bin/", "/usr/bin/", command.startswith("/bin/"))
    if not node.path(program).exists():
        node.add_program(program)
    lines = f"Type=oneshot\nRemainAfterExit=yes\n{service}\nExecStart={command}"
    node.write(f"{ETC}/{name}.service", f"[Unit]\n{unit}\n[Service]\n{lines}\n")
    if enabled:
        enable(node, f"{name}.service")
