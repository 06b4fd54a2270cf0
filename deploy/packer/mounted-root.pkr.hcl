# For an image whose file system is mounted or unpacked on the machine that runs Packer.

variable "nodelint" {
  description = "Path of nodelint.pyz"
  default     = "dist/nodelint.pyz"
}

variable "root" {
  description = "The folder that holds the image's file system"
  type        = string
}

variable "fix" {
  description = "Apply the safe fixes first, and fail only on what is left"
  default     = false
}

source "null" "image" {
  communicator = "none"
}

build {
  sources = ["source.null.image"]

  provisioner "shell-local" {
    env    = { NODELINT = var.nodelint, ROOT = var.root }
    inline = ["python3 \"$NODELINT\" ${var.fix ? "fix --apply" : "check"} --image --root \"$ROOT\""]
  }
}
