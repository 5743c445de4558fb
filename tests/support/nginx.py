"""A throwaway nginx on a free loopback port, with nginx's own defaults."""

import os
import shutil
from string import Template

from tests.support.processes import Process
from tests.support.servers import Server, find_program

# Every path that nginx writes to is in its folder, so that any user can run it.
_CONFIGURATION = Template("""
daemon off;
pid nginx.pid;
error_log stderr notice;
events {}
http {
    access_log access.log;
    client_body_temp_path body;
    proxy_temp_path proxy;
    fastcgi_temp_path fastcgi;
    scgi_temp_path scgi;
    uwsgi_temp_path uwsgi;
    $upstream
    server {
        listen 127.0.0.1:$port;
        $directives
    }
}
""")


class Nginx(Server):
    """`directives` is the inside of a `server` block, such as a `location`, less its `listen`.

    `upstream` is a block that stands beside it.
    """

    def __init__(self, directives, upstream=""):
        # Debian puts it in a folder that is on root's PATH alone.
        self._program = find_program("nginx", "/usr/sbin/nginx", debian_package="nginx-light")
        super().__init__()
        self.url = f"http://127.0.0.1:{self.port}"
        configuration = _CONFIGURATION.substitute(
            port=self.port, directives=directives, upstream=upstream
        )
        (self.folder / "nginx.conf").write_text(configuration)
        self._options = {}
        if os.geteuid() == 0:  # Root's workers become another user, who could not enter the folder.
            self._options["user"] = "nobody"
            shutil.chown(self.folder, "nobody")

    @property
    def access_log(self):
        return (self.folder / "access.log").read_text()

    def start(self):
        command = [self._program, "-p", self.folder, "-c", "nginx.conf", "-e", "stderr"]
        self.process = Process(command, self.folder / "log", cwd=self.folder, **self._options)
        self.process.wait_for_log("start worker process")

    def stop(self):
        self.process.kill()
