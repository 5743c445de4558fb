"""What commands do through the client: connect to a service, upload files, download exports."""
