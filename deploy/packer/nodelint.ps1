# Checks this image with the Python and the nodelint.pyz that Packer uploaded, then removes both.
param(
    [string] $Folder = 'C:\Windows\Temp\nodelint-step',
    # To mend the image as well: 'fix', '--apply', '--image'
    [string[]] $Arguments = @('check', '--image')
)

$ErrorActionPreference = 'Stop'
$ProgressPreference = 'SilentlyContinue'
$status = 2
try {
    $python = Join-Path $Folder 'python'
    Expand-Archive -LiteralPath (Join-Path $Folder 'python.zip') -DestinationPath $python
    # Windows PowerShell would otherwise stop at the first line that nodelint writes to standard error.
    $ErrorActionPreference = 'Continue'
    & (Join-Path $python 'python.exe') (Join-Path $Folder 'nodelint.pyz') @Arguments
    if ($null -ne $LASTEXITCODE) { $status = $LASTEXITCODE }
}
finally {
    Remove-Item -LiteralPath $Folder -Recurse -Force
}
exit $status
