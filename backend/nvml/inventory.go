package nvml

import (
	"slices"

	"github.com/NVIDIA/go-nvml/pkg/nvml"

	"gpu-textfile-collector/backend"
)

// brands holds the name of each of NVML's brand numbers.
var brands = map[nvml.BrandType]string{
	nvml.BRAND_QUADRO: "Quadro", nvml.BRAND_TESLA: "Tesla", nvml.BRAND_NVS: "NVS", nvml.BRAND_GRID: "Grid",
	nvml.BRAND_GEFORCE: "GeForce", nvml.BRAND_TITAN: "Titan", nvml.BRAND_NVIDIA_VAPPS: "NVIDIA Virtual Applications",
	nvml.BRAND_NVIDIA_VPC: "NVIDIA Virtual PC", nvml.BRAND_NVIDIA_VCS: "NVIDIA Virtual Compute Server",
	nvml.BRAND_NVIDIA_VWS: "NVIDIA RTX Virtual Workstation", nvml.BRAND_NVIDIA_CLOUD_GAMING: "NVIDIA Cloud Gaming",
	nvml.BRAND_QUADRO_RTX: "Quadro RTX", nvml.BRAND_NVIDIA_RTX: "NVIDIA RTX", nvml.BRAND_NVIDIA: "NVIDIA",
	nvml.BRAND_GEFORCE_RTX: "GeForce RTX", nvml.BRAND_TITAN_RTX: "Titan RTX",
}

func (g *gpu) readInventory() {
	if !g.req.Need.Any(backend.NeedInventory) {
		return
	}
	inventory := &g.dev.Inventory
	inforom := func(into *string, object nvml.InforomObject) {
		g.fillText(into, "nvmlDeviceGetInforomVersion", func() (string, nvml.Return) { return g.handle.GetInforomVersion(object) })
	}
	inforom(&inventory.OEMInforom, nvml.INFOROM_OEM)
	inforom(&inventory.ECCInforom, nvml.INFOROM_ECC)
	inforom(&inventory.PowerInforom, nvml.INFOROM_POWER)
	g.fillText(&inventory.InforomImage, "nvmlDeviceGetInforomImageVersion", g.handle.GetInforomImageVersion)
	g.fillText(&inventory.Brand, "nvmlDeviceGetBrand", func() (string, nvml.Return) {
		brand, ret := g.handle.GetBrand()
		return brands[brand], ret
	})
}

func (g *gpu) readLicense() {
	scalar(g, backend.Licensed, "nvmlDeviceGetGridLicensableFeatures_v4", func() (int, nvml.Return) {
		all, ret := g.handle.GetGridLicensableFeatures()
		switch count := int(all.LicensableFeaturesCount); {
		case ret != nvml.SUCCESS:
			return 0, ret
		case all.IsGridLicenseSupported == 0:
			return 0, nvml.ERROR_NOT_SUPPORTED
		case count > len(all.GridLicensableFeatures):
			return -1, ret // which fails the reading
		case slices.ContainsFunc(all.GridLicensableFeatures[:count], func(f nvml.GridLicensableFeature) bool { return f.FeatureState != 0 }):
			return 1, ret
		default:
			return 0, ret
		}
	})
}
