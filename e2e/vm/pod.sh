#!/bin/bash
# In the VM: starts containerd and a standalone kubelet with the pod ml-team/train.
# shellcheck source=e2e/vm/guest.sh
. /share/guest.sh
# shellcheck source=e2e/vm/kubelet.sh
. /share/kubelet.sh

add_pod ml-team train 4242
