# Copy the two provisioners to the end of your own build. The null source stands in for your builder.

variable "nodelint" {
  description = "Path of nodelint.pyz on the machine that runs Packer"
  default     = "dist/nodelint.pyz"
}

variable "host" { type = string }
variable "username" { type = string }
variable "private_key_file" { type = string }

source "null" "node" {
  ssh_host             = var.host
  ssh_username         = var.username
  ssh_private_key_file = var.private_key_file
}

build {
  sources = ["source.null.node"]

  provisioner "file" {
    source      = var.nodelint
    destination = "/tmp/nodelint.pyz"
  }

  provisioner "shell" {
    inline = [
      "sudo install -m 755 /tmp/nodelint.pyz /usr/local/bin/nodelint",
      "rm /tmp/nodelint.pyz",
      # To mend the image as well, put this first: sudo /usr/local/bin/nodelint fix --apply --image
      "sudo /usr/local/bin/nodelint check --image",
    ]
  }
}
