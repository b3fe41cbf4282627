package doctor

func (c *checkup) checkSlurm() {}
