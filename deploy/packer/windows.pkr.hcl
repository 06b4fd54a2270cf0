# Copy the three provisioners to your own build, before Sysprep. The null source stands in for your builder.

variable "nodelint" {
  description = "Path of nodelint.pyz on the machine that runs Packer"
  default     = "dist/nodelint.pyz"
}

variable "python_zip" {
  description = "Path of python.org's Windows embeddable package, 3.9 or later"
  type        = string
}

variable "host" { type = string }
variable "username" { default = "Administrator" }

variable "password" {
  type      = string
  sensitive = true
}

source "null" "node" {
  communicator   = "winrm"
  winrm_host     = var.host
  winrm_username = var.username
  winrm_password = var.password
  winrm_use_ssl  = true
}

build {
  sources = ["source.null.node"]

  provisioner "file" {
    source      = var.python_zip
    destination = "C:/Windows/Temp/nodelint-step/python.zip"
  }

  provisioner "file" {
    source      = var.nodelint
    destination = "C:/Windows/Temp/nodelint-step/nodelint.pyz"
  }

  provisioner "powershell" {
    script = "${path.root}/nodelint.ps1"
  }
}
