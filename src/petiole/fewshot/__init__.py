"""Few-shot learning with adaptive granularity selection (AGS-PlantSeg, Salazar and Nalpantidis)."""
