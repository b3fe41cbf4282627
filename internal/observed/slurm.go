package observed

// Slurm is what the hooks and Slurm's files say.
type Slurm struct{}
