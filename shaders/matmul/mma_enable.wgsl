// Subgroup matrices are a draft, and this is Chromium 156's spelling.

enable f16;
enable subgroups;
enable chromium_experimental_subgroup_matrix;
diagnostic(off, chromium.subgroup_matrix_uniformity);
