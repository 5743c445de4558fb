"""A webhook receiver on loopback, which verifies what it gets and can misbehave."""

import socket
import threading
from collections import Counter
from contextlib import suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from ipaddress import ip_network

from standardwebhooks import Webhook

from tests.support.processes import eventually

LOOPBACK = "127.0.0.1/32"
ALLOWED_NETWORKS = [ip_network(LOOPBACK)]


def answer(status, **headers):
    def behave(request):
        if status < 300:
            request.server.accepted[request.headers["webhook-id"]] += 1
        request.send_response(status)
        for name, value in {"Content-Length": 0, **headers}.items():
            request.send_header(name, value)
        request.end_headers()

    return behave


def hang(request):
    request.rfile.read(1)  # Until the dispatcher hangs up.


def send_for_ever(start, piece, pause=0):
    def behave(request):
        request.wfile.write(start)
        while not request.server.closing.wait(pause):
            request.wfile.write(piece)

    return behave


class _Request(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"

    def handle(self):
        with suppress(OSError):
            super().handle()

    def do_POST(self):
        size = int(self.headers["Content-Length"])
        body = self.rfile.read(size)
        if len(body) == size:  # Or the worker was killed.
            behave = self.server.behave
            self.server.receive(self, body)
            behave(self)

    def log_message(self, *_):
        pass


class Receiver(ThreadingHTTPServer):
    """It answers only requests with a true signature. Change `behave` at any time.

    `events` holds what was posted, and `accepted` counts the 2xx answers by event id.
    """

    request_queue_size = 512

    def __init__(self, behave=None, tls=None):
        super().__init__(("127.0.0.1", 0), _Request)
        if tls:
            self.socket = tls.wrap_socket(self.socket, server_side=True)
        self.url = f"http{'s' if tls else ''}://127.0.0.1:{self.server_port}/hook"
        self.behave = behave or answer(204)
        self.closing = threading.Event()
        self.secret, self.connection_count = None, 0
        self.events, self.accepted = [], Counter()

    def __enter__(self):
        threading.Thread(target=self.serve_forever, args=[0.01], daemon=True).start()
        return self

    def __exit__(self, *_):
        self.closing.set()
        self.shutdown()
        self.server_close()

    def server_bind(self):
        # HTTPServer's own would look the address's name up.
        self.socket.bind(self.server_address)
        self.socket.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        self.server_port = self.socket.getsockname()[1]

    def verify_request(self, *_):
        self.connection_count += 1
        return True

    def receive(self, request, body):
        event = Webhook(self.secret).verify(body, request.headers)
        assert request.headers["webhook-id"] == event["id"]
        self.last_path, self.last_headers = request.path, request.headers
        self.events.append(event)

    def subscribe(self, client, **settings):
        webhook = client.create_webhook(self.url, **settings)
        self.secret = webhook.secret
        return webhook

    def wait_for(self, count):
        eventually(lambda: len(self.events) >= count)
        return self.events
