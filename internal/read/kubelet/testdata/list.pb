

dnskube-system	
dns
ä
trainml(
sidecar
example.com/nicnic0
¬
main*´gpusml"C
"
 k8s.gpu.nvidia.com/claim=0-gpu-0gpu.nvidia.comnode-1"gpu-0"c
2
0k8s.gpu.nvidia.com/claim=0-gpu-1-mig-1g18gb-19-2gpu.nvidia.comnode-1"gpu-1-mig-1g18gb-19-2*mimexml"a
1
/k8s.compute-domain.nvidia.com/claim=0-channel-0compute-domain.nvidia.comnode-1"	channel-0