# Render docs/fold.png. From the repository's root:
#   shiftfold fold examples/2l9r/shifts.nef -o demo/from_shifts
#   shiftfold fold examples/2l9r/shifts.nef -o demo/from_peaks --noesy examples/2l9r/n15.list --noesy examples/2l9r/c13.list --noesy examples/2l9r/aromatic.list
#   pymol -cq examples/make_picture.pml

load demo/from_shifts/ensemble.cif, from_shifts
load demo/from_peaks/ensemble.cif, from_peaks
load examples/2l9r/reference.pdb, reference

# Keep the first model, and the residues that are well defined in the deposited ensemble.
create left_model, from_shifts and resi 10-59, 1, 1
create right_model, from_peaks and resi 10-59, 1, 1
create left_reference, reference and resi 10-59
create right_reference, reference and resi 10-59
delete from_shifts from_peaks reference
pair_fit left_model and name CA, left_reference and name CA
pair_fit right_model and name CA, right_reference and name CA

dss
hide everything
show cartoon
color grey70, *_reference
color 0xD55E00, *_model
orient left_reference
zoom left_reference, -2, complete=1
set grid_mode, 1
set grid_slot, 1, left_*
set grid_slot, 2, right_*
bg_color white
set ray_opaque_background, on
set ray_shadows, off
set specular, off
set ambient, 0.4
set depth_cue, off
png docs/fold.png, width=800, height=340, ray=1
