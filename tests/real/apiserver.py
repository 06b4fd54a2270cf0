"""A real kube-apiserver, on loopback in a network namespace of its own."""

from tests.real import programs

# The script is process 1 of a PID namespace, so etcd and the server end with it.
_START = """
ip link set lo up
openssl genrsa -out account.key 2048
echo 'test-token,admin,1,system:masters' >tokens.csv
etcd --unsafe-no-fsync >etcd.log 2>&1 &
kube-apiserver --etcd-servers=http://127.0.0.1:2379 --bind-address=127.0.0.1 --advertise-address=192.0.2.1 \
  --endpoint-reconciler-type=none --service-cluster-ip-range=198.51.100.0/24 --cert-dir=certs --allow-privileged \
  --service-account-issuer=test --service-account-key-file=account.key --service-account-signing-key-file=account.key \
  --token-auth-file=tokens.csv --disable-admission-plugins=ServiceAccount >server.log 2>&1 &
export KUBECONFIG=$PWD/kubeconfig
{
  kubectl config set-cluster test --server=https://127.0.0.1:6443 --certificate-authority=certs/apiserver.crt
  kubectl config set-credentials test --token=test-token
  kubectl config set-context test --cluster=test --user=test
  kubectl config use-context test
} >/dev/null
until kubectl get --raw /readyz >/dev/null 2>&1; do
  if ((SECONDS > 180)) || ! kill -0 $!; then tail server.log; exit 1; fi
  sleep 0.5
done
"""


def run_with_api_server(script, folder):
    """Runs a bash script in `folder`, and returns its output.

    kubectl is set up. Other clients use https://127.0.0.1:6443, certs/apiserver.crt and the token `test-token`.
    """
    programs.apt_install("iproute2", "openssl")
    tools = programs.conda("kubernetes-server=1.34", "kubernetes-client=1.34", "etcd")
    environment = {"PATH": f"{tools}/bin:/usr/sbin:/usr/bin:/sbin:/bin", "HOME": str(folder)}
    alone = ("unshare", "--net", "--pid", "--fork", "--kill-child")
    return programs.run(*alone, "bash", "-ec", _START + script, cwd=folder, env=environment, timeout=600)
