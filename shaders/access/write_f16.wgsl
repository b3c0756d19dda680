// import access/narrow_f16
// import access/write_halves
